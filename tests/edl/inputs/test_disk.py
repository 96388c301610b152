from edl.inputs import disk


def test_a_file_that_changed_after_its_copy_began_is_copied_again(sqlite, tmp_path):
    (path := tmp_path / "prices.csv").write_text("old")
    with disk.storing_ahead(path):
        path.write_text("newer")
        stored = disk.path_of(disk.store(path))
    assert [(each, each.read_text()) for each in stored.parent.iterdir()] == [(stored, "newer")]
