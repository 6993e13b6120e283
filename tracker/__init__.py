"""Leadhand's memory, in Redis: who is on what, what blocks what, inboxes, leases and spending."""
