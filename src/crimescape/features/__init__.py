"""What is known about places before a date."""
