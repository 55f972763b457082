import tempfile

from nca_props.engine.caching import cached


def test_a_function_still_compiles_where_nothing_can_be_written(monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    # This is how numba tries each folder that might hold its cache.
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    doubled = cached()(lambda x: 2 * x)
    assert doubled(4) == 8
    assert doubled.stats.cache_path is None
