"""What only array files need: attributes, and a type for those without a header."""
