import pytest

from viewer.dataset.roles import Role, role_of
from viewer.dataset.schema import FeatureType, Schema


@pytest.mark.parametrize(
    ("role", "having", "lacking"),
    [
        (Role.LABEL, ["label", "image/class/label", "Y_test", "category_id"], ["labelled", "day"]),
        (Role.MASK, ["seg.png", "image/object/mask", "gt"], ["masked_image", "segue"]),
        (Role.PICTURE, ["IMG", "steps/rgb"], ["weights"]),
        (Role.FILE_NAME, ["image/filename", "__key__"], ["name"]),
    ],
)
def test_names_suggest_roles(role, having, lacking):
    schema = Schema({name: FeatureType() for name in having + lacking})
    assert schema.with_role(role) == having


def test_a_sidecar_gives_a_role_to_any_name():
    assert Role.MASK in role_of("parts", "mask") and Role.MASK not in role_of("parts")


def test_the_caption_is_the_pictures_own_label():
    schema = Schema(
        {name: FeatureType(max_count=1) for name in ("id", "y_train", "x_test", "y_test")}
    )
    assert schema.caption("x_test") == "y_test"
    assert (
        Schema({"id": FeatureType(max_count=1), "x": FeatureType(max_count=1)}).caption("x") == "id"
    )
