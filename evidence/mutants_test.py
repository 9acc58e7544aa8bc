"""That the mutants still fit the source. It compiles nothing; `./run mutate` does the rest."""
import unittest

import mutants


class Mutants(unittest.TestCase):
    def test_every_past_bug_still_applies(self):
        bugs = mutants.past_bugs()
        self.assertGreaterEqual(len(bugs), 48)
        for bug in bugs:
            for file, text in mutants.applied(bug).items():
                self.assertNotEqual(text, mutants.source(file), bug.name)

    def test_mechanical_mutants_reach_the_loop_and_every_poller(self):
        generated = mutants.mechanical()
        self.assertGreaterEqual(len(generated), 200)
        self.assertEqual({mutant.poller for mutant in generated}, {"all", *mutants.POLLERS})

    def test_each_mutant_is_woven_into_one_function(self):
        generated = dict(enumerate(mutants.mechanical(), start=1))
        woven = "".join(mutants.woven(generated).values())
        for number in generated:
            self.assertEqual(woven.count(f'"mutant-{number}"\ncase {number}:'), 1)

    def test_every_listed_survivor_is_still_a_mutant(self):
        stale = mutants.excuses().keys() - {mutant.name for mutant in mutants.mechanical()}
        self.assertFalse(stale, "Take these out of evidence/survivors.toml, and ./run mutate")


if __name__ == "__main__":
    unittest.main()
