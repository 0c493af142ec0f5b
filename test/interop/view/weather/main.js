// A view as others build them: with the official library, and bundled by Vite.
import { App } from "@modelcontextprotocol/ext-apps";
import "./style.css";
import sun from "./sun.svg?no-inline";

const app = new App({ name: "weather", version: "1.0.0" });
document.querySelector("img").src = sun;
app.ontoolresult = ({ structuredContent }) => document.querySelector("h1").textContent = `${structuredContent.hours.length} hours </script><!--`;
document.querySelector("button").onclick = async () => {
  const refreshed = await app.callServerTool({ name: "refresh", arguments: {} });
  const legend = await app.readServerResource({ uri: "weather://legend" });
  document.querySelector("output").textContent = `${refreshed.content[0].text}, ${legend.contents[0].text}`;
};
await app.connect();
