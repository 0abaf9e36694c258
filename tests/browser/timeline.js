// Appended to the page of a pipelined product whose wait leaves one wgmma too many in flight.
try {
  const expect = (holds, what) => { if (!holds) throw new Error(what); };
  const trail = () => document.getElementById("trail").textContent;
  const { faults, steps, port } = timelineChart;

  expect(faults.map(step => step.kind).join() === "MMA,async copy", `the race is between ${faults.map(step => step.kind)}`);
  const [[first, end]] = faults[1].written;
  expect(faults[0].read.some(span => span[0] < end && first < span[1]), "both use one stage");
  const sight = port.getBoundingClientRect(), fault = faults[1].shape.getBoundingClientRect();
  expect(sight.left <= fault.left && fault.right <= sight.right && fault.bottom < innerHeight, "the page opens on the fault");
  expect(trail().includes("wgmma") && trail().includes("cp.async"), `it names both: ${trail()}`);

  steps.find(step => step.kind === "store").shape.dispatchEvent(new MouseEvent("mouseenter"));
  const row = document.querySelector("tr.chosen");
  expect(trail().includes("store") && row.textContent.includes("ideal"), "pointing at a step shows its copy's cost");
  document.title = "page test passed";
} catch (error) {
  document.title = `page test failed: ${error.message}`;
}
