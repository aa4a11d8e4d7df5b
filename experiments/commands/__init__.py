"""What each command does. Only this package uses both `runs` and `report`."""
