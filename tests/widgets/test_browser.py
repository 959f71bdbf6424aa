import shutil

import pytest

import skaldkit as sk
from skaldkit.errors import LibraryError
from skaldkit.widgets import ShotBrowser


def test_paging_reaches_every_shot_once(sample_library):
    browser, seen = ShotBrowser(sample_library, per_page=7), []
    assert browser.pager.previous.disabled
    while True:
        seen += [card.value for card in browser.tiles.cards if card.value]
        if browser.pager.next.disabled:
            break
        browser.pager.next.click()
    assert len(set(seen)) == len(seen) == len(sample_library)


def test_a_search_goes_back_to_the_first_page_and_a_click_plays_that_shot(sample_library):
    browser = ShotBrowser(sample_library, per_page=3)
    browser.pager.page.value = 3
    browser.query.value = "a rocket"
    expected = sample_library.search("a rocket", k=6).index
    assert "launch.mp4" in browser.tiles.cards[0].value
    browser.pager.next.click()
    browser.tiles.buttons[1].click()
    assert browser.selected == expected[4]
    assert browser.screen.video == sample_library.proxy(expected[4]).read_bytes()


def test_it_can_be_confined_even_to_nothing(sample_library):
    browser = ShotBrowser(sample_library, "a rocket", folder=sk.sample.footage / "towers.mp4")
    assert set(browser.shots["path"]) == {str(sk.sample.footage / "towers.mp4")}
    assert not any(card.value for card in ShotBrowser(sample_library, "a rocket", within=[]).tiles.cards)


def test_a_name_stays_text_and_missing_footage_is_explained(tmp_path):
    path = shutil.copy(sk.sample.footage / "rabbit.mp4", tmp_path / "a&amp;b $1$.mp4")
    library = sk.Library(tmp_path / "one.library")
    with pytest.raises(LibraryError, match="is empty"):
        ShotBrowser(library)
    path.write_bytes(path.read_bytes() + bytes(8))  # so that no other test has cached its proxy
    library.add(path, progress=False)
    browser = ShotBrowser(library)
    assert "a&amp;amp;b" in browser.tiles.cards[0].value
    path.unlink()
    browser.tiles.buttons[0].click()
    assert "is gone" in browser.status.value
    assert not browser.screen.video
