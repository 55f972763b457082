"""Training and fine-tuning growth models."""
