import pytest

from ragkit.tools.documents.definitions import DocumentTools


@pytest.fixture
def tools(library):
    """The tools over the library, with small results."""
    return DocumentTools(library, 500)


@pytest.fixture
def parts():
    """Calls a tool, and then with each `next`, and gives all of its results."""

    def parts(method, **arguments):
        results = [method(**arguments)]
        while results[-1].next:
            results.append(method(**results[-1].next))
        return results

    return parts
