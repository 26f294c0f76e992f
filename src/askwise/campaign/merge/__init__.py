"""Checking what comes in and turning it into events: the table, answers, exports, new terms."""
