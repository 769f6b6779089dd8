"""What users say of records: tags, notes and edits."""
