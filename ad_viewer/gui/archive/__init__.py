"""The dialogs that set up, search and send to the hospital's archive."""
