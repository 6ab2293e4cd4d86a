<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005"/>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body pos="0 0 0.02">
      <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>
      <geom type="capsule" size="0.02" fromto="0 0 0 0.12 0 0" mass="0.1"/>
      <body pos="0.12 0 0">
        <joint name="knee" axis="0 1 0" range="-1 1" damping="0.03" armature="0.001"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0.08 0 0" mass="0.04"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="knee" kp="1" ctrlrange="-1 1"/></actuator>
  <keyframe><key name="home" qpos="0 0 0 -0.6" ctrl="-0.6"/></keyframe>
</mujoco>
