"""Random stencil files, each with a plain NumPy interpreter of itself.

An expression is a pair: its text, and a function from the state to its values on the whole grid.
"""

import itertools

import numpy as np

RULES = "value(0.25)", "value(-1)", "mirror", "odd"


def extended(array, rule, axis, width, low):
    """What lies past one edge."""
    widths = [(width * (a == axis),) * 2 for a in range(array.ndim)]
    if rule is None or rule.startswith("value"):
        padded = np.pad(array, widths, constant_values=float(rule[6:-1]) if rule else np.nan)
    else:
        mode = {"periodic": "wrap", "mirror": "symmetric", "odd": "reflect"}[rule]
        padded = np.pad(array, widths, mode) * (-1 if rule == "odd" else 1)
    return padded.take(range(width) if low else range(-width, 0), axis)


def shifted(array, rules, offset):
    for axis, step in enumerate(offset):
        size, width = array.shape[axis], abs(step)
        if width:
            sides = rules[axis] if rules else (None, None)
            low, high = (extended(array, sides[n], axis, width, n == 0) for n in (0, 1))
            wide = np.concatenate([low, array, high], axis)
            array = wide.take(range(width + step, width + step + size), axis)
    return array


def corners(position):
    for corner in itertools.product((0, 1), repeat=len(position)):
        weight = np.prod([p % 1 if c else 1 - p % 1 for p, c in zip(position, corner, strict=True)])
        if weight:
            yield tuple(int(p) + c for p, c in zip(position, corner, strict=True)), weight


class RandomStencil:
    def __init__(self, seed, steps, precision=None):
        self.random = np.random.default_rng(seed)
        self.steps = steps
        axes = self.pick([1, 2, 2, 3, 3])
        longest = {1: 300, 2: 70, 3: 22}[axes]
        self.shape = tuple(int(n) for n in self.random.integers(5, longest, axes))
        if seed % 4 == 3:
            # A short last axis trades places with a long one.
            self.shape = [(3301, 5), (6, 551, 5), (140, 9), (41, 7, 6)][seed // 4 % 4]
        self.precision = precision or self.pick(["f32", "f64"])
        self.lines = [f"grid {str(self.shape).strip('(,)')} {self.precision}", "series w"]
        self.files = {"w": self.random.uniform(-1, 1, steps)}
        self.rules, self.initial, self.actions = {}, {}, []
        self.slots, self.fields, self.with_prev, self.records = [], {}, set(), []
        self.add_input()
        self.add_frames()
        for name in "uvf"[: self.pick([1, 2, 3])]:
            self.add_field(name)
        for add in self.random.choice([self.add_stage, self.add_inject, self.add_record], 3):
            add()
        self.add_stage()
        self.add_total()
        if np.prod(self.shape) >= 2**14:
            self.add_whole_record()
        self.text = "\n".join(self.lines) + "\n"

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def add_rules(self, name):
        self.rules[name] = None
        if self.random.random() < 0.75:
            sides = [
                ("periodic",) * 2
                if self.random.random() < 0.3
                else (self.pick(RULES), self.pick(RULES))
                for _ in self.shape
            ]
            self.rules[name] = sides
            self.lines.append(f"boundary {name} " + ", ".join("/".join(pair) for pair in sides))

    def add_input(self):
        values = self.random.uniform(-1, 1, [self.pick([1, n, n]) for n in self.shape])
        self.files["c"] = np.asarray(values, order=self.pick("CF"))
        self.lines.append("input c")
        self.add_rules("c")
        self.slots.append("c")

    def add_frames(self):
        shape = [self.steps, *(self.pick([1, n, n, n]) for n in self.shape)]
        self.files["m"] = np.asarray(self.random.uniform(-1, 1, shape), order=self.pick("CCF"))
        self.direction = self.pick([1, -1])
        self.lines.append("frames m" + " backwards" * (self.direction < 0))
        self.add_rules("m")

    def add_field(self, name):
        slots = [f"{name}{{{q}}}" for q in range(3)] if name == "f" else [name]
        text, value = self.expression(1, None, initial=True)
        self.lines.append(
            f"field f{{q in 3}} = {text} + q" if name == "f" else f"field {name} = {text}"
        )
        self.add_rules(name)
        if self.random.random() < 0.3:
            shape = (3, *self.shape) if name == "f" else self.shape
            self.files[name] = np.asarray(self.random.uniform(-1, 1, shape), order=self.pick("CF"))
        for q, slot in enumerate(slots):
            given = self.files[name].reshape(-1, *self.shape)[q] if name in self.files else None
            self.initial[slot] = (
                lambda s, q=q, given=given: value(s) + q if given is None else given
            )
        self.fields[name] = slots
        self.slots += slots

    def read(self, region, initial):
        slot = key = text = self.pick(self.slots + ["m"] * (not initial))
        if slot not in "cm" and not initial and self.random.random() < 0.2:
            key, text = f"{slot}.prev", f"prev({slot})"
            self.with_prev.add(slot[0])
        offset = [self.pick([0, 0, 0, 1, -1, 1, -1, 2, -3]) for _ in self.shape]
        listed, rules = str(offset)[1:-1], self.rules[slot[0]]
        stays_inside = region and all(
            cells.start + d >= 0 and cells.stop + d <= n
            for cells, d, n in zip(region, offset, self.shape, strict=True)
        )
        if rules or stays_inside:
            return f"{text}[{listed}]", lambda s: shifted(s[key], rules, offset)
        inside = ~np.isnan(shifted(np.zeros(self.shape), None, offset))
        guarded = f"(inside({listed}) ? {text}[{listed}] : {text})"
        return guarded, lambda s: np.where(inside, shifted(s[key], None, offset), s[key])

    def expression(self, depth, region, initial=False):
        if depth == 0:
            if self.random.random() < 0.75:
                return self.read(region, initial)
            axis = self.random.integers(len(self.shape))
            index, at = "ijk"[axis], np.indices(self.shape)[axis]
            leaves = [
                (f"cos(0.3 * {index} + step)", lambda s: np.cos(0.3 * at + s["step"])),
                (f"({index} % 3 == 1)", lambda s: 1.0 * (at % 3 == 1)),
                ("w", lambda s: s["w"]),
            ]
            return self.pick(leaves[:2] if initial else leaves)
        (a, f), (b, g) = (self.expression(depth - 1, region, initial) for _ in range(2))
        return self.pick([
            (f"(0.5 * {a} + 0.4 * {b})", lambda s: 0.5 * f(s) + 0.4 * g(s)),
            (f"({a} - {b}) / 2", lambda s: (f(s) - g(s)) / 2),
            (f"tanh({a} * {b} - 0.3)", lambda s: np.tanh(f(s) * g(s) - 0.3)),
            (f"min({a}, abs({b}))", lambda s: np.minimum(f(s), np.abs(g(s)))),
            (f"({a} >= 0 ? {a} : -{b} * {a} / 4)",
             lambda s: np.where(f(s) >= 0, f(s), -g(s) * f(s) / 4)),
            (f"({a} / sqrt(1 + ({b})^2))", lambda s: f(s) / np.sqrt(1 + g(s) ** 2)),
        ])  # fmt: skip

    def region(self):
        """Its text, and its slices."""
        region = tuple(
            self.pick([slice(0, n), slice(0, n), slice(1, n - 1), slice(3, n - 2), slice(n - 1, n)])
            for n in self.shape
        )
        return f"[{', '.join(f'{r.start}:{r.stop}' for r in region)}]", region

    def add_stage(self):
        listed, region = self.region()
        slots = [slot for slot in self.slots[1:] if self.random.random() < 0.6] or self.slots[1:2]
        values = {slot: self.expression(self.pick([0, 1, 2]), region) for slot in slots}
        self.lines.append(f"stage {listed} {{")
        self.lines += [f"  {slot}' = {text}" for slot, (text, _) in values.items()] + ["}"]

        def act(state):
            new = {slot: value(state) + np.zeros(self.shape) for slot, (_, value) in values.items()}
            for slot in slots:
                state[slot] = state[slot].copy()
                state[slot][region] = new[slot][region]

        self.actions.append(act)

    def positions(self):
        """The text after `at`, and the positions."""
        last = np.array(self.shape) - 1
        rows = np.round(self.random.uniform(0, last, (6, len(last))) * 4) / 4
        kind = self.pick(["one", "line", "file"])
        if kind == "one":
            return f"({str(rows[0].tolist())[1:-1]})", rows[:1]
        if kind == "line":
            text = ", ".join([*map(str, rows[0, :-1]), "1:-1"])
            return f"({text})", [[*rows[0, :-1], k] for k in range(1, last[-1])]
        name = f"points{len(self.lines)}"
        self.lines.append(f"points {name}")
        self.files[name] = np.vstack([rows, rows[0], last, 0 * last])
        return name, self.files[name]

    def add_inject(self):
        slot, (at, positions) = self.pick(self.slots[1:]), self.positions()
        text, value = self.expression(1, None)
        self.lines.append(f"inject {slot} at {at} += {text} / 4")

        def act(state):
            values, state[slot] = value(state) + np.zeros(self.shape), state[slot].copy()
            for cell, weight in itertools.chain(*map(corners, positions)):
                state[slot][cell] += weight * values[cell] / 4

        self.actions.append(act)

    def add_record(self):
        name, (at, positions) = f"r{len(self.records)}", self.positions()
        text, value = self.expression(1, None)
        self.lines.append(f"record {name} = {text} at {at}")
        self.records.append(name)

        def act(state):
            values = value(state) + np.zeros(self.shape)
            state[name].append([sum(w * values[cell] for cell, w in corners(p)) for p in positions])

        self.actions.append(act)

    def add_total(self):
        listed, region = self.region()
        count = np.zeros(self.shape)[region].size
        if count == 0:
            return
        text, value = self.expression(1, region)
        total, reduce = self.pick(
            [(f"sum({text}) / {count}", np.mean), (f"max({text}) - min({text})", np.ptp)]
        )
        self.lines.append(f"record total = {total} over {listed}")
        self.records.append("total")
        self.actions.append(
            lambda s: s["total"].append(reduce((value(s) + np.zeros(self.shape))[region]))
        )

    def add_whole_record(self):
        text, value = self.expression(1, None)
        self.lines.append(f"record whole = {text} at ({', '.join(':' * len(self.shape))})")
        self.records.append("whole")
        self.actions.append(lambda s: s["whole"].append(value(s) + np.zeros(self.shape)))

    def interpret(self):
        """All that can be saved, by name."""
        state = {"step": 0, "c": np.broadcast_to(self.files["c"], self.shape)}
        state |= {name: [] for name in self.records}
        for slot, value in self.initial.items():
            state[slot] = state[f"{slot}.prev"] = value(state) + np.zeros(self.shape)
        for step in range(self.steps):
            at_start = {f"{slot}.prev": state[slot] for slot in self.initial}
            state |= {"step": step, "w": self.files["w"][step]}
            state["m"] = np.broadcast_to(self.files["m"][:: self.direction][step], self.shape)
            for act in self.actions:
                act(state)
            state |= at_start
        results = {name: np.array(state[name]) for name in self.records}
        for name, slots in self.fields.items():
            for suffix in ["", ".prev"][: 1 + (name in self.with_prev)]:
                results[name + suffix] = np.array([state[slot + suffix] for slot in slots])
        return results

    def run(self, outcore, *options):
        """Also returns the outcome."""
        names = [*self.records, *self.fields, *(f"{name}.prev" for name in self.with_prev)]
        words = ["stencil", outcore.write("random.stencil", self.text), "--steps", self.steps]
        for name, values in self.files.items():
            words += ["--in", f"{name}={outcore.save(f'in_{name}.npy', values)}"]
        for name in names:
            words += ["--out", f"{name}={name}.npy"]
        outcome = outcore.ok(*words, *options)
        return {name: np.load(f"{name}.npy") for name in names}, outcome

    def check(self, results):
        tolerance = 2e-4 if self.precision == "f32" else 1e-11
        for name, expected in self.interpret().items():
            found = results[name].reshape(expected.shape)
            np.testing.assert_allclose(
                found, expected, 0, tolerance, err_msg=f"{name} of\n{self.text}"
            )
