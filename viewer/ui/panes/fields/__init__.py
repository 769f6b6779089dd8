"""The pane that shows a document or a message as a tree."""
