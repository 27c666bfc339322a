"""What released formats stored, and the tests that it still opens."""
