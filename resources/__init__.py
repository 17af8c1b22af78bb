"""Data that ships with the app. Installed as `ad_viewer.resources`."""
