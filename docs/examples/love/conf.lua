function love.conf(settings)
  settings.identity, settings.version = "moonwire", "11.3"
  settings.window.title, settings.window.width, settings.window.height = "Moonwire", 1200, 720
  settings.window.resizable, settings.window.minwidth, settings.window.minheight = true, 720, 480
  for _, module in ipairs { "audio", "sound", "joystick", "physics" } do
    settings.modules[module] = false
  end
end
