import re

import mujoco
import pytest

from evoflash.evolve.dynamics.tables import UncoveredError

from support.dynamics import Lanes

MODEL = """
<mujoco>
  <option {option}><flag {flag}/></option>
  <worldbody>
    <body name="trunk" pos="0 0 1">
      <joint name="root" type="free" {root}/><geom size=".1"/>
      <body name="leg" {body}>
        <joint name="hip" {joint}/><geom name="foot" size=".1 .1 .1" {geom}/><site name="toe"/>
      </body>
    </body>
    <geom name="floor" type="plane" size="0 0 1"/><site name="mark"/>
    {world}
  </worldbody>
  <actuator>{actuator}</actuator>
  <sensor>{sensor}</sensor>
  {extra}
</mujoco>"""
HILL = '<asset><hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/></asset>'
SHEET = '<flex name="sheet" dim="1" body="trunk leg" element="0 1"><edge damping="1"/></flex>'
PID = '<extension><plugin plugin="mujoco.pid"><instance name="pid"/></plugin></extension>'
UNCOVERED = {
    "the tendon 'cord'": {
        "extra": '<tendon><fixed name="cord"><joint joint="hip" coef="1"/></fixed></tendon>'
    },
    "the equality 'lock'": {"extra": '<equality><joint name="lock" joint1="hip"/></equality>'},
    "the flex 'sheet'": {"extra": f"<deformable>{SHEET}</deformable>"},
    "the plugin 'pid'": {
        "extra": PID,
        "actuator": '<plugin joint="hip" plugin="mujoco.pid" instance="pid"/>',
    },
    "the joint 'hip', which is a ball joint": {"joint": 'type="ball"'},
    "the joint 'toy', which moves something": {
        "world": '<body><freejoint name="toy"/><geom size="1"/></body>'
    },
    "the geom 'wall', which the robot can touch": {"world": '<geom name="wall" type="box" size="1 1 1"/>'},
    "the geom 'ramp', which the robot can touch": {"world": '<geom name="ramp" type="plane" size="0 0 1"/>'},
    "the geom 'hill', which": {"world": '<geom name="hill" type="hfield" hfield="h"/>', "extra": HILL},
    "the geom 'post', which": {
        "world": '<geom name="post" size="1" contype="0" conaffinity="0"/>',
        "extra": '<contact><pair geom1="post" geom2="foot"/></contact>',
    },
    "the mocap of the body 'hand'": {"world": '<body name="hand" mocap="true"/>'},
    "the gravcomp of the body 'leg'": {"body": 'gravcomp="1"'},
    "the ellipsoid shape of the geom 'foot'": {"geom": 'type="ellipsoid"'},
    "the condim 4 of the geom 'foot'": {"geom": 'condim="4"'},
    "the adhesion of the geom 'foot'": {"geom": 'adhesion="1"'},
    "the surfacevel of the geom 'foot'": {"geom": 'surfacevel="1 0 0 0 0 0"'},
    "the solimp power 3 of the geom 'foot'": {"geom": 'priority="1" solimp=".9 .95 .001 .5 3"'},
    "the friction that differs by direction": {
        "extra": '<contact><pair geom1="floor" geom2="foot" friction="1 .5"/></contact>'
    },
    "the dampingpoly of the joint 'hip'": {"joint": 'damping="1 2"'},
    "the stiffnesspoly of the joint 'hip'": {"joint": 'stiffness="1 2"'},
    "the springyield of the joint 'hip'": {"joint": 'stiffness="1" springyield="1"'},
    "the solref of mixed signs of the joint 'hip'": {"joint": 'range="-1 1" solreflimit="1 -1"'},
    "the margins of the joint 'hip'": {"joint": 'range="-1 1" margin="1"'},
    "the spring, friction or actuator of the joint 'root'": {"root": 'frictionloss="1"'},
    "the elliptic cone": {"option": 'cone="elliptic"'},
    "the option 'density'": {"option": 'density="1000"'},
    "the option 'viscosity'": {"option": 'viscosity=".1"'},
    "the option 'noslip_iterations'": {"option": 'noslip_iterations="1"'},
    "a contact solver that is cut short": {"option": 'iterations="1"'},
    "the option 'disableactuator'": {"option": 'actuatorgroupdisable="0"'},
    "the implicit integrator": {"option": 'integrator="implicit"'},
    "the flag 'gravity'": {"flag": 'gravity="disable"'},
    "the flag 'override'": {"flag": 'override="enable"'},
    "the site transmission of the actuator 'a'": {"actuator": '<motor name="a" site="toe"/>'},
    "the filterexact dynamics of actuator number 0": {"actuator": '<position joint="hip" timeconst=".1"/>'},
    "the user gain of the actuator 'a'": {"actuator": '<general name="a" joint="hip" gaintype="user"/>'},
    "the delay of the actuator 'a'": {"actuator": '<motor name="a" joint="hip" delay=".01" nsample="9"/>'},
    "the sensor 's', of the kind touch": {"sensor": '<touch name="s" site="toe"/>'},
    "the sensor 's', which is on no": {"sensor": '<gyro name="s" site="mark"/>'},
    "the delay or interval of the sensor 's'": {
        "sensor": '<gyro name="s" site="toe" delay=".01" nsample="9"/>'
    },
    "the reference frame of the sensor 's'": {
        "sensor": '<framequat name="s" objtype="site" objname="toe" reftype="site" refname="mark"/>'
    },
}


def model_with(**texts):
    return mujoco.MjModel.from_xml_string(re.sub(r"{(\w+)}", lambda slot: texts.get(slot[1], ""), MODEL))


@pytest.mark.parametrize("message", UNCOVERED)
def test_an_uncovered_feature_is_named(message):
    with pytest.raises(UncoveredError, match=f"^{re.escape(message)}"):
        Lanes(model_with(**UNCOVERED[message]))


def test_what_cannot_change_the_motion_is_let_through():
    scenery = '<geom type="ellipsoid" size="1 1 1" contype="0" conaffinity="0"/><camera/><light/>'
    shell = 'type="ellipsoid" condim="6" contype="0" conaffinity="0"'
    lanes = Lanes(model_with(world=scenery, geom=shell, flag='energy="enable"', option='wind="1 0 0"'))
    lanes.advance()
    assert lanes.qvel[:, 2] == pytest.approx(-9.81 * 0.002)
