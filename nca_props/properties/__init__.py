"""The shipped properties: `pytest -n auto --pyargs nca_props.properties --nca-checkpoint=model.pt`."""
