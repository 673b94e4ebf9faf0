from validation._harness import ROOT, update_page

if __name__ == "__main__":
    update_page("benchmarks", ROOT / "docs" / "benchmarks.md")
