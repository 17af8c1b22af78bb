"""The worklist's window: the list, and what is added to it, analysed and removed."""
