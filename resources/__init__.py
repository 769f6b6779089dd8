"""Icons, installed as viewer.resources."""
