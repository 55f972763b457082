"""The `nca` object, which ties a subject, its task and the search together."""

from nca_props.harness.harness import Falsified, Harness
from nca_props.harness.loading import load

__all__ = ["Falsified", "Harness", "load"]
