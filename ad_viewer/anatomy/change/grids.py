"""The boxes of the halfway space that are compared. Each is its own or another's mirror image."""

from ad_viewer.anatomy.change.fields import centred_box

_CENTRE = (0, -17, 5)
WITH_SCALP = centred_box((0, -17, 9), (93, 112, 94), 2)
WHOLE = centred_box(_CENTRE, (78, 96, 84), 2)
COARSE = centred_box(_CENTRE, (39, 48, 42), 4)
LOBES = tuple(centred_box((x, -19, -13), (40, 58, 50), 1) for x in (-26, 26))
