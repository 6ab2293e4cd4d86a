"""What happens to an arm switch from power-on: its position, for how many ms, and whether the module is then armed."""

OPEN, CLOSED = True, False
_CHATTER = [(CLOSED, 3, False), (OPEN, 2, False)] * 40
_ARMING = [(OPEN, 300, False), (CLOSED, 90, False), (CLOSED, 30, True)]

SWITCH_STORIES = {
    "closed at power-on": [(CLOSED, 600, False)],
    "bouncing at power-on": [(OPEN, 20, False), *_CHATTER, (CLOSED, 300, False)],
    "a closed contact lifts": [(CLOSED, 300, False), (OPEN, 4, False), (CLOSED, 300, False)],
    "a closed contact lifts for long": [(CLOSED, 300, False), (OPEN, 200, False), (CLOSED, 300, False)],
    "an open contact is knocked": [(OPEN, 300, False), (CLOSED, 60, False), *_CHATTER, (OPEN, 300, False)],
    "closing with a bounce": [(OPEN, 300, False), *_CHATTER, (CLOSED, 120, True)],
    "a bump while running": [*_ARMING, (OPEN, 1, False), (CLOSED, 600, False)],
    "off and on again": [*_ARMING, *_ARMING],
}
