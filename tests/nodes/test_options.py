import pytest

from nodes.options import check_file, check_folder


def test_a_folder_is_free_if_it_is_new_or_holds_only_hidden_files(tmp_path):
    (tmp_path / ".DS_Store").touch()
    check_folder(tmp_path, False)
    check_folder(tmp_path / "new" / "deep", False)
    (tmp_path / "result").touch()
    check_folder(tmp_path, True)
    with pytest.raises(ValueError, match="--overwrite"):
        check_folder(tmp_path, False)
    with pytest.raises(ValueError, match="is a file"):
        check_folder(tmp_path / "result" / "deep", True)


@pytest.mark.parametrize(("name", "reason"), [("old", "--overwrite"), (".", "is a folder"), ("no/new", "is missing")])
def test_a_file_is_refused_with_its_own_cause(tmp_path, name, reason):
    (tmp_path / "old").touch()
    check_file(tmp_path / "old", True)
    with pytest.raises(ValueError, match=reason):
        check_file(tmp_path / name, False)
