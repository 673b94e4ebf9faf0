from validation._harness import ROOT, update_page

if __name__ == "__main__":
    update_page("validation", ROOT / "docs" / "validation.md")
