"""A task supplies its card, axes, claims, trials and pictures. Nothing above this folder knows what a trial does."""
