"""The `nca` fixture and its options come from the installed plugin. The harness's own tests also run pytest itself."""

pytest_plugins = ["pytester"]
