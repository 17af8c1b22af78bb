"""What any part may need from the machine: whole files, child processes and the crash log."""
