"""How well change between visits is measured."""
