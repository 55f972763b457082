"""Reading a module as a cell program."""
