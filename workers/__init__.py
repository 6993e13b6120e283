"""Acts: dispatches turns through RQ, runs them, and does the look-ups and polls that intake leaves."""
