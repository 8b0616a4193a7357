import doctest

import voronoid.model


def test_the_example_in_the_model_docstring_holds():
    failed, attempted = doctest.testmod(voronoid.model)
    assert attempted > 0
    assert failed == 0
