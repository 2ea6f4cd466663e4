"""The dock widgets, one a module. Every button calls a method that a script can call too."""
