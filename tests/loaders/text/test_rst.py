from ragkit.loaders.text.rst import RstLoader

TEXT = """\
=======
 Guide
=======

.. _leave:
The ``leave`` rules
===================
Parental
--------

Code::

    Not one
    -------

=====  =====
a      b
=====  =====

Nor is this
--

----

Sick
====
"""


def test_text_stays_as_written_and_levels_go_by_the_order_of_styles():
    document = RstLoader()(TEXT.replace("\n", "\r\n").encode(), "a.rst")
    assert document.text == TEXT
    assert [(heading.title, heading.level) for heading in document.headings] == [
        ("Guide", 1),
        ("The leave rules", 2),
        ("Parental", 3),
        ("Sick", 2),
    ]
    assert document.location_at(TEXT.index("Code")) == "Guide > The leave rules > Parental"
