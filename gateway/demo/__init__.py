"""`leadhand demo`: the real stack on throw-away data."""
