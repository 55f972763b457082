"""The user's own module, for any task: importing it, giving it weights, and calling it under keyed draws."""
