"""What any part may need: whole files, child processes, the crash log, and counting in words."""
