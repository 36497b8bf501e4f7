"""From a case's failing test to a script that needs neither pytest nor tfrepro."""
