"""The other tools' side of the speed table. These run in an environment of their own."""
