from validation._harness import ROOT, update_page

update_page("validation", ROOT / "docs" / "validation.md")
