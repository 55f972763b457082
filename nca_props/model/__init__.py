"""What is under test: the rule, its plain torch step, and the files it is read from."""
