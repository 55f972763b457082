from typer.core import TyperGroup as WithMazeForms

from nca_props.cli.train import harden, train

__all__ = ["WithMazeForms", "harden", "train"]
