"""Decides: the configuration, the org chart, who hears of an event, and what an action may do."""
