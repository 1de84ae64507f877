"""The experiments of Utgoff and Stracuzzi, "Many-Layered Learning" (2002), sections 5 to 9."""
