"""The main window's frame: commands, opening, saving, help and the status bar."""
