"""People who withheld an attribute."""

WITHHELD = {
    ("female", "White"): (900, 2000),
    ("female", "Black"): (900, 2000),
    ("male", "White"): (1000, 2000),
    ("male", "Black"): (1000, 2000),
    ("female", None): (200, 1500),
    ("male", None): (500, 1000),
}
