"""Who is woken by an event, and why. Pure functions: no Redis and no network.

`route` is the way in. It asks `actor` who acted, `seen` what is new, and `recipients` who hears.
"""
