"""How intricate a manifest may be. Bundles come from other people, so this is checked first."""

_DEEPEST = 16  # a blend of forests needs 10
_LONGEST_TEXT = 20_000
MOST_ITEMS = {"members": 64, "views": 64, "crops": 64, "rules": 32, "parts": 8, "trees": 2000}


def check_shape(value: object, key: str = "", depth: int = 0) -> None:
    """Raises ValueError for a manifest's JSON that no real model has."""
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        raise ValueError(f"a text has over {_LONGEST_TEXT:,} characters")
    if not isinstance(value, dict | list):
        return
    if depth > _DEEPEST:
        raise ValueError(f"it is nested over {_DEEPEST} deep")
    if len(value) > MOST_ITEMS.get(key, len(value)):
        raise ValueError(f"it has {len(value):,} {key}, and the limit is {MOST_ITEMS[key]:,}")
    for name, part in value.items() if isinstance(value, dict) else (("", x) for x in value):
        check_shape(part, name, depth + 1)
